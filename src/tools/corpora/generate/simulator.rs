//! Labels generated stories. It shares no code and no method with the engine: it retells the whole history as each
//! agent of a chain in turn takes it to have been.

pub type Agent = usize;
pub type Place = usize;

/// Something that bears on where one thing is believed to be.
#[derive(Clone, Debug)]
pub enum Happening {
    /// The thing comes to be in a place, in view of those who are present.
    Placed {
        place: Place,
        present: Vec<Agent>,
        spy: Option<Agent>,
        distracted: Option<Agent>,
    },
    /// The hearer believes the lie, and takes it to be sincere.
    Lied {
        liar: Agent,
        hearer: Agent,
        place: Place,
    },
}

impl Happening {
    /// What an agent takes it to have been, if anything.
    fn as_seen_by(&self, agent: Agent) -> Option<Self> {
        match *self {
            Self::Placed {
                place,
                ref present,
                spy,
                distracted,
            } => {
                let saw =
                    (present.contains(&agent) && distracted != Some(agent)) || spy == Some(agent);
                let spy = spy.filter(|&spy| spy == agent);
                saw.then(|| Self::Placed {
                    place,
                    present: present.clone(),
                    spy,
                    distracted: None,
                })
            }
            Self::Lied {
                liar,
                hearer,
                place,
            } if agent == hearer => Some(Self::Placed {
                place,
                present: vec![liar, hearer],
                spy: None,
                distracted: None,
            }),
            Self::Lied { liar, .. } => (agent == liar).then(|| self.clone()),
        }
    }
}

/// Where the first of a chain thinks that the second thinks … that the thing is. An empty chain asks for the truth.
pub fn believed(history: &[Happening], chain: &[Agent]) -> Option<Place> {
    let retell = |history: Vec<Happening>, &agent: &Agent| {
        history
            .iter()
            .filter_map(|it| it.as_seen_by(agent))
            .collect()
    };
    let history: Vec<_> = chain.iter().fold(history.to_vec(), retell);
    history.iter().rev().find_map(|happening| match *happening {
        Happening::Placed { place, .. } => Some(place),
        Happening::Lied { .. } => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spies_the_distracted_and_liars_are_not_found_out() {
        let placed = |place, present: &[Agent], spy, distracted| Happening::Placed {
            place,
            present: present.to_vec(),
            spy,
            distracted,
        };
        let mut history = vec![
            placed(0, &[0, 1, 2], None, None),
            placed(1, &[0, 1], Some(2), Some(1)),
        ];
        let places = |history: &[Happening], chains: &[&[Agent]]| {
            chains
                .iter()
                .map(|chain| believed(history, chain).unwrap())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            places(
                &history,
                &[&[], &[1], &[2], &[0, 1], &[0, 2], &[2, 0], &[2, 0, 2]]
            ),
            [1, 0, 1, 1, 0, 1, 0]
        );
        history.push(Happening::Lied {
            liar: 0,
            hearer: 2,
            place: 2,
        });
        assert_eq!(
            places(&history, &[&[], &[0], &[2], &[0, 2], &[2, 0], &[1, 2]]),
            [1, 1, 2, 2, 2, 0]
        );
    }
}
