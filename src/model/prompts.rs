//! Words the requests. An item's text only ever fills a template's variables, and so is never read as a template.

use super::client::Failure;
use super::messages::{Message, Request};
use super::reply::letter;
use crate::corpus::Item;
use crate::engine::tables::Fallback;
use crate::stream::to_float;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value as Json, json};
use std::sync::LazyLock;

#[derive(serde::Deserialize)]
pub struct Wording {
    fallback: String,
    format: String,
    record: String,
    again: String,
}

static WORDING: LazyLock<Wording> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/prompts.json"))
        .expect("the bundled prompts are sound")
});

const TEMPLATE_STEPS: u64 = 1_000_000;
const ANSWER_TOKENS: u64 = 256;
const REASONING_TOKENS: u64 = 1024;
const SAMPLING_TEMPERATURE: f64 = 0.7;

fn render(template: &str, variables: &Json) -> Result<String, Failure> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(TEMPLATE_STEPS));
    environment
        .render_str(template, Serde(variables))
        .map_err(|error| Failure::Failed(format!("the prompt template failed: {error}")))
}

/// The variables that every template has. Options keep the letters of their places in the item.
pub fn variables(item: &Item, standing: &[bool], facts: &[String], reason: &str) -> Json {
    let options = item
        .options
        .iter()
        .enumerate()
        .filter(|&(place, _)| standing[place]);
    let options: Vec<_> = options
        .map(|(place, text)| json!({"letter": letter(place), "text": text}))
        .collect();
    json!({"story": item.story, "question": item.question, "options": options, "facts": facts, "reason": reason})
}

fn request(
    settings: &Fallback,
    prompt: String,
    instruction: &str,
    fields: Vec<(String, Json)>,
) -> Request {
    let system = settings.system.iter().map(|text| Message {
        role: "system",
        content: text.clone(),
    });
    let examples = settings
        .examples
        .iter()
        .flat_map(|(asked, answered)| [("user", asked), ("assistant", answered)]);
    let examples = examples.map(|(role, text)| Message {
        role,
        content: text.clone(),
    });
    let messages = system.chain(examples).chain([Message {
        role: "user",
        content: format!("{}\n\n{instruction}", prompt.trim_end()),
    }]);
    let reasoning = settings
        .reasoning
        .then(|| ("reasoning".to_owned(), json!({"type": "string"})));
    let properties: serde_json::Map<_, _> = reasoning.into_iter().chain(fields).collect();
    let required: Vec<_> = properties.keys().collect();
    let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    Request {
        messages: messages.collect(),
        max_tokens: settings.max_tokens.unwrap_or(if settings.reasoning {
            REASONING_TOKENS
        } else {
            ANSWER_TOKENS
        }),
        temperature: Some(settings.temperature.map_or(
            if settings.samples > 1 {
                SAMPLING_TEMPERATURE
            } else {
                0.0
            },
            to_float,
        )),
        response_format: Some(
            json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}}),
        ),
        ..Request::default()
    }
}

/// Asks for the item's answer.
pub fn fallback(settings: &Fallback, variables: &Json) -> Result<Request, Failure> {
    let letters: Vec<_> = variables["options"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|option| &option["letter"])
        .collect();
    let prompt = render(
        settings.prompt.as_ref().unwrap_or(&WORDING.fallback),
        variables,
    )?;
    let instruction = render(
        &WORDING.format,
        &json!({"reasoning": settings.reasoning, "letters": letters}),
    )?;
    let answer = if letters.is_empty() {
        json!({"type": "string"})
    } else {
        json!({"type": "string", "enum": letters})
    };
    Ok(request(
        settings,
        prompt,
        &instruction,
        vec![("answer".to_owned(), answer)],
    ))
}

/// Asks for a record, each of whose fields is one of its choices.
pub fn record(
    settings: &Fallback,
    variables: &Json,
    fields: &[(&str, Vec<String>)],
) -> Result<Request, Failure> {
    let described = fields.iter().map(|(name, choices)| json!({"name": name, "choices": choices.iter().map(|choice| json!(choice).to_string()).collect::<Vec<_>>()}));
    let instruction = render(
        &WORDING.record,
        &json!({"fields": described.collect::<Vec<_>>()}),
    )?;
    let fields = fields
        .iter()
        .map(|(name, choices)| (name.to_string(), json!({"type": "string", "enum": choices})));
    Ok(request(
        settings,
        render(settings.prompt.as_deref().unwrap_or_default(), variables)?,
        &instruction,
        fields.collect(),
    ))
}

/// Goes on from a reply that was no answer.
pub fn again(request: &mut Request, reply: &str, reason: &str) -> Result<(), Failure> {
    let asked = request
        .messages
        .last()
        .map(|message| message.content.as_str())
        .unwrap_or_default();
    let instruction = asked.rsplit("\n\n").next().unwrap_or_default();
    let content = format!(
        "{}\n\n{instruction}",
        render(&WORDING.again, &json!({"reason": reason}))?
    );
    // Some servers refuse an empty turn.
    let shown = if reply.trim().is_empty() {
        "…".to_owned()
    } else {
        reply.chars().take(2000).collect()
    };
    request.messages.extend([
        Message {
            role: "assistant",
            content: shown,
        },
        Message {
            role: "user",
            content,
        },
    ]);
    Ok(())
}
