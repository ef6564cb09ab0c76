" Highlighting for tomc's rule files.
if exists("b:current_syntax")
  finish
endif

syntax keyword tomKeyword abstain after answer as ask at before belief by clear condition count decide decline eliminate end
syntax keyword tomKeyword event expect extend extract fact fallback finally for fuzz guess if ignore in inflection
syntax keyword tomKeyword initially is keep list margin mark matches max maybe min missed negate not on open opposites
syntax keyword tomKeyword options or order pattern polarity precedes priority pub question reaches reply route
syntax keyword tomKeyword secretly seen set state story sum suspend test text then throughout tokens tom use weigh
syntax keyword tomKeyword fitted negative positive weights
syntax keyword tomKeyword when within words
syntax match tomPattern "\<\u\w*"
syntax match tomNumber "\<\d\+\(\.\d\+\)\?\>"
syntax match tomComment "//.*$"
syntax region tomString start=+\(\<r\)\?"+ skip=+\\.+ end=+"+ oneline
syntax region tomString start=+"""+ end=+"""+

highlight default link tomKeyword Keyword
highlight default link tomPattern Type
highlight default link tomNumber Number
highlight default link tomComment Comment
highlight default link tomString String

let b:current_syntax = "tom"
