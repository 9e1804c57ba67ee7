sistems: [] # unknown key "sistems": use datasets, engines,
---
  other: {path: questions.jsonl, limmit: 3} # unknown key "limmit" for a dataset
systems: [{name: a, predictions: a.sql}]
---
systems:
  - name: a
    predicts: {method: lexical} # unknown key "predicts"
---
systems:
  - name: a
    predict:
      method: jolt
      treshold: 0.1 # unknown key "treshold" for predict --method jolt
---
systems:
  - name: a
    predict:
      method: lexical
      threshold: 0.1 # unknown key "threshold" for predict --method lexical
---
systems:
  - name: a
    predict:
      method: joltt # --method must be one of
---
systems:
  - name: a
    predictions: a.sql
    eval:
      timeout: 5s
      rule: exact # invalid argument "exact"
---
systems:
  - name: a
    predictions: a.sql
    eval:
      rule: [spider, bird] # rule takes one value
---
systems:
  - name: a
    predictions: a.sql
    eval:
      out: elsewhere # out of eval is for the experiment to set
---
systems:
  - name: a
    train:
      dataset: sample
      method: jolly # unknown train method "jolly": use jolt
    predict: {method: jolt, model: $train}
---
systems:
  - name: a
    train: {method: jolt} # train needs a dataset to learn from
    predict: {method: jolt, model: $train}
---
systems:
  - name: a
    predict: {method: jolt, model: $train} # $train means nothing here
---
systems:
  - name: a
    grid: {seed: [1, 2]} # no step of a uses $seed
    predict: {method: lexical}
---
systems:
  - name: a
    grid: {dataset: dev} # unknown dataset "dev": use sample
    predictions: a.sql
---
systems:
  - name: a
    grid: {engine: postgres} # the engine "postgres" is not sqlite, and is not among the engines
    predictions: a.sql
---
systems:
  - name: a # a system needs either predict or predictions
---
systems:
  - {name: a, predictions: a.sql}
  - {name: a, predictions: b.sql} # there are two cells for a, sample
---
variables: {a: $b, b: $a} # $a is defined by itself
systems: [{name: $a, predictions: a.sql}]
---
variables: {limit: 1}
profiles: {cpu: {limmit: 2}} # unknown variable "limmit": use limit
systems: [{name: a, predictions: a.sql}]
---
systems: [{name: a, predictions: a.sql}]
tables:
  - caption: Scores
    colums: dataset # unknown key "colums"
---
systems: [{name: a, predictions: a.sql}]
tables:
  - {metrics: [accuracy]} # unknown metric "accuracy"
---
systems: [{name: a, predictions: a.sql}]
tables:
  - {where: {system: b}} # no result has the system "b"
---
systems: [{name: a, predictions: a.sql}]
figures:
  - {kind: lines, x: k} # no result has the label "k"
