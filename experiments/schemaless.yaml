# Table 5 and Figure 1 of Mellah et al., "Efficient schema-less text-to-SQL
# conversion using large language models".
#
#   textsql run experiments/schemaless.yaml --set data=FOLDER [--profile cpu]
#
# The other models of Table 5 stand as the paper reports them.
title: Schema-less Flan-T5 on MIMICSQL

variables:
  data: ../data
  split: train
  models:
    - {name: Flan-T5 Base, id: google/flan-t5-base}
    - {name: Flan-T5 Large, id: google/flan-t5-large}
  seeds: [0]
  limit: null
  train_limit: null
  epochs: null

profiles:
  # Every step and table at a size that a laptop finishes. Its numbers mean nothing.
  cpu:
    split: dev
    models: [{name: Flan-T5 Small, id: google/flan-t5-small}]
    limit: 8
    train_limit: 16
    epochs: 1

datasets:
  mimicsql/train: {path: "$data/mimicsql/mimicsql_natural_v2/${split}.json", limit: $train_limit}
  mimicsql/test: {path: $data/mimicsql/mimicsql_natural_v2/test.json, limit: $limit}

grid:
  dataset: mimicsql/test
  model: $models
  seed: $seeds

systems:
  # The paper's recipe: greedy decoding without the guide, and values as the model wrote them.
  - name: $model
    train: &train {method: schemaless, preset: paper, dataset: mimicsql/train, model: $model.id, seed: $seed, epochs: $epochs}
    predict: {method: schemaless, model: $train, beams: 1, no-guide: true, no-recovery: true}

  # The same models, decoded as this tool does by default.
  - name: $model + guide, beams and recovery
    train: *train
    predict: {method: schemaless, model: $train}

reported: reported/schemaless.yaml

tables:
  - name: table-5
    caption: Logical form accuracy on the test set
    metrics: lfa

  - name: breakdown
    caption: Accuracy by part of the query
    metrics: breakdown.*

figures:
  - {name: figure-1, caption: Lengths of the questions and the queries, kind: lengths}
  - {name: loss, caption: Training loss, kind: loss}
