title: "Natural shifts"
description: "Measures `spacy-normnet train` and its baselines on settings whose test text comes from another event, person, time or domain. docs/results/shift.md has the results, and says what the data folder must hold. A stopped step resumes."

vars:
  data: "assets"
  # The script that starts a step, and the module that has the steps.
  experiment: "../../run.py benchmarks.experiments.shift"

workflows:
  all:
    - train
    - controls
    - labels
    - baselines
    - textcat
    - setfit
    - variability
    - report

commands:
  - name: train
    help: "The default learner. Needs de_core_news_sm"
    script:
      - "python ${vars.experiment} train test --data '${vars.data}'"
  - name: controls
    help: "The default learner without masking, and the embeddings learner"
    script:
      - "python ${vars.experiment} unmasked test --data '${vars.data}'"
      - "python ${vars.experiment} frozen test --data '${vars.data}'"
  - name: labels
    help: "A few new labels, rows out of scope and wrong labels. Run it after train"
    script:
      - "python ${vars.experiment} labelling test --data '${vars.data}'"
      - "python ${vars.experiment} trust test --data '${vars.data}'"
  - name: dev
    help: "The default learner on the dev files, for trying a change to the learner"
    script:
      - "python ${vars.experiment} train dev --data '${vars.data}'"
  - name: baselines
    help: "Logistic regression on TF-IDF and on sentence vectors. Needs sentence-transformers"
    script:
      - "python ${vars.experiment} baselines test --data '${vars.data}'"
  - name: textcat
    help: "spaCy's textcat, with one seed"
    script:
      - "python ${vars.experiment} textcat test --only=-0 --data '${vars.data}'"
  - name: setfit
    help: "SetFit, with one seed. Needs setfit"
    script:
      - "python ${vars.experiment} setfit test --only=-0 --data '${vars.data}'"
      - "python ${vars.experiment} few test --data '${vars.data}'"
  - name: variability
    help: "Phrases chosen by a masked LM, against simpler choices. Needs the int8 extra"
    script:
      - "python ${vars.experiment} study variability --data '${vars.data}'"
  - name: report
    help: "Write docs/results/shift.md"
    script:
      - "python ${vars.experiment} report"
