# Tables 1 to 9 and Figure 4 of Song et al., "JOLT-SQL: Joint Loss Tuning of
# Text-to-SQL with Confusion-aware Noisy Schema Sampling".
#
#   textsql run experiments/jolt-sql.yaml --set data=FOLDER [--profile cpu]
#
# The paper's hyperparameters are the defaults of `train jolt`.
title: JOLT-SQL

variables:
  data: ../data
  # The first table's models, and the one that is ablated.
  models: [$small, {name: Qwen2.5-Coder-14B, id: Qwen/Qwen2.5-Coder-14B-Instruct}]
  small: {name: Qwen2.5-Coder-7B, id: Qwen/Qwen2.5-Coder-7B-Instruct}
  spider: {name: spider/dev, train: spider/train}
  dev_sets: [$spider, {name: bird/dev, train: bird/train}]
  main_sets: [$spider, {name: spider/test, train: spider/train}, {name: bird/dev, train: bird/train}]
  transfer_sets: [spider-syn, spider-realistic, spider-dk, kaggledbqa]
  thresholds: [0.5, 0.3, 0.2, 0.1, 0.05, 0.01]
  # All the data is what the main model is trained on, so 100% shares its training.
  shares:
    - {name: 5%, fraction: 0.05}
    - {name: 10%, fraction: 0.1}
    - {name: 25%, fraction: 0.25}
    - {name: 50%, fraction: 0.5}
    - {name: 100%, fraction: null}
  seeds: [0]
  limit: null
  train_limit: null
  epochs: null
  rank: null
  alpha: null
  new_tokens: null

profiles:
  # Every step and table at a size that a laptop finishes. Its numbers mean nothing.
  cpu:
    small: {name: SmolLM2-135M, id: HuggingFaceTB/SmolLM2-135M-Instruct}
    models: [$small]
    dev_sets: [$spider]
    main_sets: [$spider]
    transfer_sets: [spider-syn]
    thresholds: [0.5, 0.05]
    shares: [{name: 50%, fraction: 0.5}, {name: 100%, fraction: null}]
    limit: 4
    train_limit: 12
    epochs: 1
    rank: 8
    alpha: 16
    new_tokens: 48

datasets:
  spider/train: {path: $data/spider/train_spider.json, limit: $train_limit}
  spider/dev: {path: $data/spider/dev.json, limit: $limit}
  spider/test: {path: $data/spider/test.json, databases: $data/spider/test_database, limit: $limit}
  bird/train: {path: $data/bird/train.json, limit: $train_limit}
  bird/dev: {path: $data/bird/dev.json, limit: $limit}
  spider-syn: {path: $data/spider-variants/spider-syn/dev.json, databases: $data/spider/database, limit: $limit}
  spider-realistic: {path: $data/spider-variants/spider-realistic/spider-realistic.json, databases: $data/spider/database, limit: $limit}
  spider-dk: {path: $data/spider-variants/spider-dk/Spider-DK.json, databases: $data/spider/database, limit: $limit}
  # The lists of its eight examples/*_test.json files, joined in one.
  kaggledbqa: {path: $data/kaggledbqa/test.json, limit: $limit}

grid:
  model: $small
  dataset: $dev_sets
  seed: $seeds

shared:
  - &train {method: jolt, dataset: $dataset.train, model: $model.id, seed: $seed, epochs: $epochs, lora-rank: $rank, lora-alpha: $alpha}
  - &predict {method: jolt, model: $train, threshold: 0.05, no-guide: true, max-new-tokens: $new_tokens}
  - &jolt {train: *train, predict: *predict, eval: {link-threshold: 0.05}}
  - &full_attention {<<: *train, no-selective: true}
  - &no_noise {<<: *train, noise: none}
  - &ablations {dataset: $dev_sets, model: $small}

# Systems whose training settings agree share one trained model.
systems:
  - {<<: *jolt, name: JOLT-SQL, grid: {type: SFT, model: $models, dataset: $main_sets}}
  - {<<: *jolt, name: JOLT-SQL, grid: {model: $models, dataset: $transfer_sets}, train: {<<: *train, dataset: spider/train}}

  - {<<: *jolt, name: w/o LBA, train: {<<: *train, no-bidirectional: true}}
  - {<<: *jolt, name: w/o NSS, train: *no_noise}
  - {<<: *jolt, name: w/o SA & NSS, train: *full_attention}
  - {<<: *jolt, name: w/o LBA & SA & NSS, train: {<<: *full_attention, no-bidirectional: true}}

  - {<<: *jolt, name: "#1", grid: {training: full, inference: full}, train: *full_attention, predict: {<<: *predict, schema: full}}
  - {<<: *jolt, name: "#2", grid: {training: full, inference: gold}, train: *full_attention, predict: {<<: *predict, schema: gold}}
  - {<<: *jolt, name: "#3", grid: {training: gold, inference: gold}, train: *no_noise, predict: {<<: *predict, schema: gold}}
  - {<<: *jolt, name: "#4", grid: {training: full, inference: linked}, train: *full_attention}
  - {<<: *jolt, name: "#5", grid: {training: gold, inference: linked}, train: *no_noise}
  - {<<: *jolt, name: "#6", grid: {training: gold & random noise, inference: linked}, train: {<<: *train, noise: random}}
  - {<<: *jolt, name: "#7", grid: {training: gold & confusing noise, inference: linked}}

  - {<<: *jolt, name: Plain SFT, grid: {dataset: $spider}, train: {<<: *train, variant: sft}}
  - {<<: *jolt, name: Two-stage, grid: {dataset: $spider}, train: {<<: *train, variant: two-stage}}

  - {<<: *jolt, name: Less data, grid: {share: $shares}, train: {<<: *train, fraction: $share.fraction}}

  - name: Threshold sweep
    grid: {threshold: $thresholds}
    train: *train
    predict: {<<: *predict, threshold: $threshold}
    eval: {link-threshold: $threshold}

reported: reported/jolt-sql.yaml

tables:
  - name: table-1
    caption: Execution accuracy
    group: type
    rows: [system, model]
    columns: dataset
    metrics: ex
    where: {type: [Prompting, SFT], dataset: $main_sets}

  - name: table-2
    caption: Schema linking
    rows: [system, model]
    columns: dataset
    metrics: &linking [link_precision, link_recall, roc_auc, pr_auc]
    titles: &short {link_precision: P, link_recall: R, roc_auc: ROC, pr_auc: PR}
    digits: 2
    where: {system: [ExSL, JOLT-SQL], dataset: $main_sets}

  - name: table-3
    caption: Ablations
    columns: dataset
    metrics: ex
    baseline: JOLT-SQL
    where: {<<: *ablations, system: [JOLT-SQL, w/o LBA, w/o NSS, w/o SA & NSS, w/o LBA & SA & NSS]}

  - name: table-4
    caption: Schema linking without local bidirectional attention
    columns: dataset
    metrics: *linking
    titles: *short
    digits: 2
    where: {<<: *ablations, system: [JOLT-SQL, w/o LBA]}

  - name: table-5
    caption: The schema that the query sees in training and at inference
    rows: [system, training, inference]
    columns: dataset
    metrics: ex
    titles: {system: No.}
    where: {<<: *ablations, system: ["#1", "#2", "#3", "#4", "#5", "#6", "#7"]}

  - name: table-6
    caption: Time in seconds, for all of training and for one question
    metrics: [train.seconds, predict.link_seconds, predict.generation_seconds, seconds, ex]
    titles: {train.seconds: Training, predict.link_seconds: Linking, predict.generation_seconds: Generation, seconds: End to end}
    where: {dataset: $spider, model: $small, system: [Plain SFT, Two-stage, JOLT-SQL, w/o NSS]}

  - name: table-7
    caption: Generative and discriminative schema linking
    metrics: *linking
    titles: *short
    digits: 2
    where: {dataset: $spider, model: $small, system: [Two-stage, JOLT-SQL]}

  - name: table-8
    caption: Other test sets, after training on Spider alone
    rows: [system, model]
    columns: dataset
    metrics: ex
    where: {dataset: $transfer_sets}

  - name: table-9
    caption: Training on part of the data
    rows: share
    columns: dataset
    metrics: ex
    where: {<<: *ablations, system: Less data, share: $shares}

figures:
  - name: figure-4
    caption: Linking and execution accuracy by threshold
    kind: lines
    x: threshold
    series: dataset
    metrics: [link_recall, link_precision, ex]
    where: {system: Threshold sweep, threshold: $thresholds}

  - {name: roc, caption: Schema linking, kind: roc, where: &curves {<<: *ablations, system: [JOLT-SQL, w/o LBA]}}
  - {name: pr, caption: Schema linking, kind: pr, where: *curves}
  - {name: loss, caption: Training loss, kind: loss, where: {system: [JOLT-SQL, w/o LBA, w/o NSS]}}
