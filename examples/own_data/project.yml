title: "Audit, train and compare on your own data"
description: >
  Copy this folder, put your file in it, and run: python -m spacy project run all .
  --vars.data FILE. The compare step is fairest with --vars.test, a file of new data.

vars:
  # A labelled file. Its path starts from this folder, unless it is absolute.
  data: "data.csv"
  test: "${vars.data}"
  # Flags for every step, such as "--column review --group-column event".
  columns: ""
  learner: "linear"

workflows:
  all: [audit, train, compare]

commands:
  - name: "audit"
    help: "Look for names and nouns that predict the label"
    script:
      - "spacy-normnet audit '${vars.data}' -o reports/data.html ${vars.columns}"
  - name: "train"
    help: "Train on raw text, and with the way of hiding that does best"
    script:
      - "spacy-normnet train '${vars.data}' -o models/raw --hide none --learner ${vars.learner} ${vars.columns}"
      - "spacy-normnet train '${vars.data}' -o models/chosen --learner ${vars.learner} ${vars.columns}"
  - name: "compare"
    help: "Probe both models with swapped names and nouns"
    script:
      - "spacy-normnet audit '${vars.data}' -o reports/models.html --test '${vars.test}' --classifier models/raw --classifier models/chosen ${vars.columns}"
