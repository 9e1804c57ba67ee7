# Tables 1 to 4 and Figures 5 to 7 and 10 of Shi et al., "Dialect-SQL: An Adaptive
# Framework for Bridging the Dialect Gap in Text-to-SQL".
#
#   textsql run experiments/dialect-sql.yaml --set data=FOLDER [--profile cpu]
#
# Each model is on an OpenAI-compatible server whose URL, like each database
# server's, comes from the environment. The cells of one that is not set fail, and
# the others run. At full size this asks for hundreds of thousands of replies.
title: Dialect-SQL

variables:
  data: ../data
  llama: {name: Llama-3.1-70B, id: meta-llama/Llama-3.1-70B-Instruct, url: $env.LLAMA_URL, key: LLAMA_API_KEY, tokens: 256}
  deepseek: {name: DeepSeek-R1-Distill-Qwen-32B, id: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B, url: $env.DEEPSEEK_URL, key: DEEPSEEK_API_KEY, tokens: 0}
  gpt: {name: GPT-4o, id: gpt-4o-2024-11-20, url: $env.OPENAI_URL, key: OPENAI_API_KEY, tokens: 0}
  claude: {name: Claude-3.7-Sonnet, id: claude-3-7-sonnet-20250219, url: $env.CLAUDE_URL, key: CLAUDE_API_KEY, tokens: 0}
  open_models: [$llama, $deepseek]
  models: [$open_models, $gpt, $claude]
  retriever: BAAI/bge-large-en-v1.5
  # The set that is moved to every engine, and those that stay on SQLite.
  main_set: {name: bird/dev, train: bird/train}
  other_sets: [{name: spider/dev, train: spider/train}]
  sqlite: {name: sqlite, timings: 100}
  servers:
    - {name: postgres, timings: null}
    - {name: sqlserver, timings: null}
    - {name: oracle, timings: null}
    - {name: mysql, timings: null}
  transpiled:
    - {name: Transpiled from sqlite, source: sqlite}
    - {name: Transpiled from postgres, source: postgres}
    - {name: Transpiled from sqlserver, source: sqlserver}
    - {name: Transpiled from oracle, source: oracle}
    - {name: Transpiled from mysql, source: mysql}
  k: 8
  ks: [1, 2, 4, 8, 16]
  rounds: 5
  attempts: null
  no_convert: true
  seeds: [0]
  limit: null
  train_limit: null

profiles:
  # Every step but migration, and every table, on a local model at a size that a
  # laptop finishes. Its numbers mean nothing. So small a model writes little code
  # that runs, so the pool starts from golds converted by rule.
  cpu:
    llama: {name: SmolLM2-135M, id: HuggingFaceTB/SmolLM2-135M-Instruct, url: null, key: null, tokens: 48}
    gpt: $llama
    deepseek: $llama
    claude: $llama
    open_models: [$llama]
    models: [$llama]
    retriever: bm25
    main_set: {name: spider/dev, train: spider/train}
    other_sets: []
    sqlite: {name: sqlite, timings: 2}
    servers: []
    transpiled: [{name: Transpiled from postgres, source: postgres}]
    k: 2
    ks: [1, 2]
    rounds: 1
    attempts: 2
    no_convert: null
    limit: 2
    train_limit: 20

datasets:
  spider/train: {path: $data/spider/train_spider.json, limit: $train_limit}
  spider/dev: {path: $data/spider/dev.json, limit: $limit}
  bird/train: {path: $data/bird/train.json, limit: $train_limit}
  bird/dev: {path: $data/bird/dev.json, limit: $limit}

engines:
  postgres: $env.POSTGRES_URL
  sqlserver: $env.SQLSERVER_URL
  oracle: $env.ORACLE_URL
  mysql: $env.MYSQL_URL

grid:
  model: $llama
  dataset: $main_set
  engine: $sqlite
  seed: $seeds

shared:
  - &pool
    bootstrap:
      dataset: $dataset.train
      llm: $llama.id
      base-url: $llama.url
      api-key-env: $llama.key
      max-new-tokens: $llama.tokens
      retriever: $retriever
      rounds: $rounds
      attempts: $attempts
      no-convert: $no_convert
  - &predict
    llm: $model.id
    base-url: $model.url
    api-key-env: $model.key
    max-new-tokens: $model.tokens
    seed: $seed
    no-guide: true
    pool: $bootstrap
    retriever: $retriever
    k: $k
    attempts: $attempts
  - &paradigm
    <<: *pool
    name: $paradigm
    predict: {<<: *predict, method: $paradigm.method, no-regeneration: $paradigm.once}
    eval: {ves: $engine.timings}
  - &direct {name: Direct-SQL, method: direct, once: null}
  - &dialect {name: Dialect-SQL, method: dialect, once: null}
  - &direct_once {name: Direct-SQL w/o regeneration, method: direct, once: true}
  - &dialect_once {name: Dialect-SQL w/o regeneration, method: dialect, once: true}
  - &four [*direct, *direct_once, *dialect, *dialect_once]
  - &engines [$sqlite, $servers]
  # Only the cells of the sweep have the label k.
  - &main {dataset: $main_set, k: ""}

systems:
  - {<<: *paradigm, grid: {paradigm: [*direct, *dialect], model: $models, engine: *engines}}
  - {<<: *paradigm, grid: {paradigm: [*direct_once, *dialect_once], model: $open_models}}
  - {<<: *paradigm, grid: {paradigm: *four, model: $open_models, dataset: $other_sets}}
  - {<<: *paradigm, grid: {paradigm: *four, k: $ks}, eval: null}

  - {<<: *pool, name: Dialect-SQL w/o hard, predict: {<<: *predict, method: dialect, no-hard: true}}

  - <<: *pool
    name: Direct-SQL w/ SQLite demonstrations
    grid: {engine: *engines}
    predict: {<<: *predict, method: direct, demo-dialect: sqlite}

  - <<: *pool
    name: $route
    grid: {route: $transpiled, model: $gpt, engine: *engines}
    predict: {<<: *predict, method: transpile, source-dialect: $route.source}

reported: reported/dialect-sql.yaml

tables:
  - name: table-1
    caption: The sizes of the training set, the pool and the development set
    rows: dataset
    metrics: [bootstrap.examples, bootstrap.pool, examples]
    titles: {bootstrap.examples: Train, bootstrap.pool: Pool, examples: Dev.}
    where: {system: Dialect-SQL, model: $llama, engine: sqlite, k: ""}

  - name: table-2
    caption: Text-to-SQL and text-to-code on SQLite
    group: model
    columns: dataset
    metrics: [ex, em, ves]
    where: {model: $open_models, system: *four, dataset: [$other_sets, $main_set], engine: sqlite, k: ""}

  - name: table-3
    caption: Hard demonstrations
    metrics: [predict.hard_share, ex]
    titles: {predict.hard_share: Share of hard demonstrations}
    digits: 2
    where: {<<: *main, model: $llama, engine: sqlite, system: [Dialect-SQL, Dialect-SQL w/o hard]}

  - name: table-4
    caption: Execution accuracy with and without a transpiler
    columns: engine
    metrics: ex
    average: true
    digits: 2
    where: {<<: *main, model: $gpt, engine: *engines, system: [$transpiled, *direct, *dialect]}

figures:
  - &by_engine
    name: figure-5a
    caption: $llama by engine
    kind: bars
    x: engine
    where: &both {<<: *main, system: [*direct, *dialect], engine: *engines, model: $llama}
  - {<<: *by_engine, name: figure-5b, caption: $deepseek by engine, where: {<<: *both, model: $deepseek}}
  - {<<: *by_engine, name: figure-5c, caption: $gpt by engine, where: {<<: *both, model: $gpt}}
  - {<<: *by_engine, name: figure-5d, caption: $claude by engine, where: {<<: *both, model: $claude}}

  - {name: figure-6, caption: Training examples covered after each round, kind: coverage, series: dataset}

  - name: figure-7
    caption: Accuracy and latency by the number of demonstrations
    kind: lines
    x: k
    metrics: [ex, seconds]
    where: {k: $ks}

  - <<: *by_engine
    name: figure-10
    caption: The dialect of the demonstrations
    where: {<<: *both, system: [Direct-SQL w/ SQLite demonstrations, Direct-SQL]}
