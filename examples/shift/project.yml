title: "Hiding phrases on natural shifts"
description: "Measures `spacy-normnet train` on six settings whose test text comes from another event, person, time or domain. docs/results/shift.md has the results, and says what the data folder must hold."

vars:
  data: "assets"

workflows:
  all:
    - linear
    - variability
    - transformer
    - report

commands:
  - name: linear
    help: "The linear learner, with dev data, with groups, and with neither"
    script:
      - "python -m experiment train linear --data '${vars.data}'"
  - name: variability
    help: "Hiding by the masked LM's scores, against simpler ways. Needs the int8 extra"
    script:
      - "python -m experiment study variability --data '${vars.data}'"
  - name: transformer
    help: "The transformer learner, with three short runs and one of full length"
    script:
      - "python -m experiment train transformer --data '${vars.data}'"
  - name: report
    help: "Write docs/results/shift.md and its plot. Needs matplotlib"
    script:
      - "python -m experiment report"
