title: "Audit, train and compare on your own data"
description: >
  Copy this folder, put your file in it, and run: python -m spacy project run all .
  --vars.data FILE. Give --vars.test a file of new data, or else the compare step
  probes the models on their own training rows.

vars:
  # A labelled file. Its path starts from this folder, unless it is absolute.
  data: "data.csv"
  test: "${vars.data}"
  # Its columns. Leave the first two empty if they are called text and label.
  text: ""
  label: ""
  group: ""
  learner: "linear"

workflows:
  all: [audit, train, compare]

commands:
  - name: "audit"
    help: "Look for names and nouns that predict the label"
    script:
      - "spacy-normnet audit '${vars.data}' -o reports/data.html --column '${vars.text}' --label-column '${vars.label}' --group-column '${vars.group}'"
  - name: "train"
    help: "Train on raw text, and with the way of hiding that does best"
    script:
      - "spacy-normnet train '${vars.data}' -o models/raw --hide none --learner ${vars.learner} --column '${vars.text}' --label-column '${vars.label}' --group-column '${vars.group}'"
      - "spacy-normnet train '${vars.data}' -o models/chosen --learner ${vars.learner} --column '${vars.text}' --label-column '${vars.label}' --group-column '${vars.group}'"
  - name: "compare"
    help: "Probe both models with swapped names and nouns"
    script:
      - "spacy-normnet audit '${vars.data}' -o reports/models.html --test '${vars.test}' --classifier models/raw --classifier models/chosen --column '${vars.text}' --label-column '${vars.label}' --group-column '${vars.group}'"
