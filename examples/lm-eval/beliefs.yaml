# A task for lm-evaluation-harness. docs/serving.md runs it against `tomc serve`.
task: beliefs
dataset_path: json
dataset_kwargs:
  data_files:
    test: examples/lm-eval/items.jsonl
test_split: test
output_type: generate_until
description: |
  Finish your answer with "the answer is (X)", where X is the correct letter.

doc_to_text: |-
  {{ story }}
  {{ question }}
  {% for option in options %}{{ "ABCD"[loop.index0] }}. {{ option }}
  {% endfor %}Answer:
doc_to_target: '{{ "ABCD"[options.index(answer)] }}'
generation_kwargs:
  until: ["</s>"]
filter_list:
  - name: letter
    filter:
      - function: regex
        regex_pattern: 'answer is \(([A-D])\)'
      - function: take_first
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
