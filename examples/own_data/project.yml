title: "Train, predict, label a few, train again and check, on your own data"
description: >
  Copy this folder, put your files in it, and set the variables below. Run
  `python -m spacy project run start`, fill in the label columns of to_label.csv and
  to_check.csv, and run `python -m spacy project run improve`.

vars:
  # A path starts from this folder, unless it is absolute.
  # Labelled rows.
  data: "data.csv"
  # Rows from where the model will be used. They need no labels.
  new: "new.csv"
  # Optional: labelled rows like the new ones, on which train judges what to hide.
  dev: ""
  # The columns. Leave the first two empty if they are called text and label.
  text: ""
  label: ""
  group: ""
  learner: "embeddings"
  # How many new rows to label for training, and how many for checking.
  to_label: 50
  to_check: 100

workflows:
  start: [train, suggest]
  improve: [retrain, evaluate, predict]

commands:
  - name: "train"
    help: "Train a first model, and adapt it to the new text"
    script:
      - "spacy-normnet train '${vars.data}' -o models/first --new '${vars.new}' --dev '${vars.dev}' --cache cache --learner ${vars.learner} --column '${vars.text}' --label-column '${vars.label}' --group-column '${vars.group}'"
  - name: "suggest"
    help: "Write a fair sample to check by, and the other rows most worth labelling"
    script:
      - "spacy-normnet suggest models/first '${vars.new}' -o to_check.csv -n ${vars.to_check} --random"
      - "spacy-normnet suggest models/first '${vars.new}' -o to_label.csv -n ${vars.to_label} --exclude to_check.csv"
  - name: "retrain"
    help: "Train again, with the labels of to_label.csv"
    script:
      - "spacy-normnet train '${vars.data}' -o models/second --new '${vars.new}' --new to_label.csv --dev '${vars.dev}' --cache cache --learner ${vars.learner} --column '${vars.text}' --label-column '${vars.label}' --group-column '${vars.group}'"
  - name: "evaluate"
    help: "Score both models on to_check.csv, to see what the labels gained"
    script:
      - "spacy-normnet evaluate models/first to_check.csv -o reports/first.html"
      - "spacy-normnet evaluate models/second to_check.csv -o reports/second.html"
  - name: "predict"
    help: "Label all new rows with the second model"
    script:
      - "spacy-normnet predict models/second '${vars.new}' -o predictions.csv"
