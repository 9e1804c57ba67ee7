title: A stored experiment

shared:
  hardware: &hardware {device: cpu, dtype: fp32, threads: 1}

datasets:
  shop: {path: data/questions.jsonl, limit: 4}

grid:
  dataset: shop

systems:
  - name: hasty
    predictions: data/hasty.sql

  - name: lexical
    labels: {}
    predict: {method: lexical}

  - name: jolt
    train: {<<: *hardware, method: jolt, dataset: shop, model: models/jolt, lora-rank: 2, lora-alpha: 2, max-steps: 2, validation-share: 0, seed: 1}
    predict: {<<: *hardware, method: jolt, model: $train, max-new-tokens: 40}

  - name: schemaless
    train: {<<: *hardware, method: schemaless, dataset: shop, model: models/schemaless, max-steps: 2, validation: 0}
    predict: {<<: *hardware, method: schemaless, model: $train}

  - name: dialect
    bootstrap: {dataset: shop, no-llm: true}
    predict: {<<: *hardware, method: dialect, pool: $bootstrap, allow-same-split: true, retriever: bm25, k: 1,
      llm: base/decoder, attempts: 1, max-new-tokens: 4, no-cache: true}

tables:
  - {name: accuracy, caption: Accuracy, metrics: [ex, roc_auc, train.loss]}
