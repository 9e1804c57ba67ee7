# The smallest experiment. It needs no model, key or server, only the sample that
# the demo writes:
#
#   textsql demo
#   textsql run experiments/sample.yaml
title: The bundled sample

variables:
  sample: ../out/demo

datasets:
  sample: $sample/questions.jsonl
  bookshop: {path: $sample/questions.jsonl, only-db: bookshop}

grid:
  dataset: [sample, bookshop]

systems:
  # Files of predictions. These are illustrations, not any system's output.
  - name: illustration
    grid:
      style:
        - {name: careful, file: illustration-careful.sql}
        - {name: hasty, file: illustration-hasty.sql}
        - {name: linker, file: illustration-linker.jsonl}
    predictions: $sample/predictions/$style.file

  - name: name matching
    grid:
      threshold: [0.1, 0.3, 0.5, 0.7]
    predict: {method: lexical}
    eval: {link-threshold: $threshold}

tables:
  - name: accuracy
    caption: Execution accuracy on the sample
    rows: style
    metrics: [ex, lfa]
    where: {system: illustration}
    baseline: careful

  - name: linking
    caption: Schema linking by name matching
    rows: threshold
    metrics: [link_precision, link_recall]
    where: {system: name matching}

figures:
  - name: sweep
    caption: Name matching by threshold
    kind: lines
    x: threshold
    metrics: [link_precision, link_recall]
    where: {system: name matching, dataset: sample}

  - name: roc
    caption: Schema linking
    kind: roc
    where: {dataset: sample, threshold: ["", 0.5]}
