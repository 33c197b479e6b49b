title: "NormNet's experiments"
description: >
  The paper's four methods on its six data sets, and its threshold sweep. Finished
  work is kept, so a stopped run resumes. See README.md.

vars:
  # A folder laid out as experiment/datasets.py says. `unpack` fills the default one.
  data: "assets"
  # The script that starts a step, and the module that has the steps.
  experiment: "../../benchmarks/run.py examples.normnet.experiment"
  recipe: "../../benchmarks/run.py examples.normnet.recipe"

directories: ["assets", "work", "results"]

assets:
  - dest: "assets/rest14.zip"
    url: "https://github.com/howardhsu/ABSA_preprocessing/archive/2e62b4664e8c.zip"
    description: "SemEval-2014 Task 4, restaurants (Pontiki et al., 2014)"
  - dest: "assets/mams.zip"
    url: "https://github.com/siat-nlp/MAMS-for-ABSA/archive/cddcdb0f423b.zip"
    description: "MAMS (Jiang et al., 2019)"
  - dest: "assets/arts.zip"
    url: "https://github.com/zhijing-jin/ARTS_TestSet/archive/bb725433ec49.zip"
    description: "ARTS (Xing et al., 2020)"
  - dest: "assets/mrpc.zip"
    url: "https://github.com/weiczhu/pytorch-pretrained-BERT/archive/d2607d51ccd7.zip"
    description: "MRPC (Dolan and Brockett, 2005), in GLUE's split"
  - dest: "assets/qqp.zip"
    url: "https://dl.fbaipublicfiles.com/glue/data/QQP-clean.zip"
    description: "QQP (Iyer et al., 2017), from GLUE"
  - dest: "assets/rte.zip"
    url: "https://dl.fbaipublicfiles.com/glue/data/RTE.zip"
    description: "RTE, from GLUE (Wang et al., 2019)"
  - dest: "assets/mnli.zip"
    url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip"
    description: "MNLI (Williams et al., 2018), from GLUE"

workflows:
  smoke: [smoke-run]
  cpu: [unpack, convert-cpu, calibrate-cpu, normalize-cpu, train-cpu, report]
  default: [unpack, train-default, report]
  recipe: [unpack, recipe-run]
  paper: [unpack, convert-paper, calibrate-paper, normalize-paper, train-paper, report]

commands:
  - name: "unpack"
    help: "Take the data files out of the archives that `spacy project assets` fetched"
    script: ["python ${vars.experiment} unpack --data '${vars.data}'"]
  - name: "smoke-run"
    help: "Every step, each method and each task, on tiny models and made-up data"
    script: ["python ${vars.experiment} smoke"]
  - name: "convert-cpu"
    help: "Convert the data sets, and check the counts"
    script: ["python ${vars.experiment} convert cpu --data '${vars.data}'"]
  - name: "calibrate-cpu"
    help: "Fit each training set's thresholds"
    script: ["python ${vars.experiment} calibrate cpu --data '${vars.data}'"]
  - name: "normalize-cpu"
    help: "Score every text once, and make SubAug's examples"
    script: ["python ${vars.experiment} normalize cpu --data '${vars.data}'"]
  - name: "train-cpu"
    help: "Train each run, and evaluate it in and across domains"
    script: ["python ${vars.experiment} train cpu --data '${vars.data}'"]
  - name: "convert-paper"
    help: "Convert the data sets, and check the counts"
    script: ["python ${vars.experiment} convert paper --data '${vars.data}'"]
  - name: "calibrate-paper"
    help: "Fit each training set's thresholds"
    script: ["python ${vars.experiment} calibrate paper --data '${vars.data}'"]
  - name: "normalize-paper"
    help: "Score every text once, and make SubAug's examples"
    script: ["python ${vars.experiment} normalize paper --data '${vars.data}'"]
  - name: "train-paper"
    help: "Train each run, and evaluate it in and across domains"
    script: ["python ${vars.experiment} train paper --data '${vars.data}'"]
  - name: "train-default"
    help: "Run `spacy-normnet train` on each whole training file, and evaluate it"
    script:
      - "python ${vars.experiment} convert default --data '${vars.data}'"
      - "python ${vars.experiment} train-default default --data '${vars.data}'"
  - name: "recipe-run"
    help: "Train the recipe, its controls and the planted shortcuts, and write their page"
    script: ["python ${vars.recipe} train --data '${vars.data}'", "python ${vars.recipe} report"]
  - name: "report"
    help: "Write docs/results/paper.md, with its threshold plots"
    script: ["python ${vars.experiment} report"]
