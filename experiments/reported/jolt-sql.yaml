# The figures printed in Song et al., "JOLT-SQL: Joint Loss Tuning of Text-to-SQL with
# Confusion-aware Noisy Schema Sampling". Those of other systems are as that paper quotes them.

- citation: Song et al., JOLT-SQL
  results:
    # Tables 1 and 2
    - {labels: {type: Prompting, system: DIN-SQL, model: GPT-4, dataset: spider/dev}, values: {ex: 82.8}}
    - {labels: {type: Prompting, system: DIN-SQL, model: GPT-4, dataset: spider/test}, values: {ex: 85.3}}
    - {labels: {type: Prompting, system: DIN-SQL, model: GPT-4, dataset: bird/dev}, values: {ex: 50.7}}
    - {labels: {type: Prompting, system: DAIL-SQL, model: GPT-4, dataset: spider/dev}, values: {ex: 83.5}}
    - {labels: {type: Prompting, system: DAIL-SQL, model: GPT-4, dataset: spider/test}, values: {ex: 86.6}}
    - {labels: {type: Prompting, system: DAIL-SQL, model: GPT-4, dataset: bird/dev}, values: {ex: 54.8}}
    - {labels: {type: Prompting, system: CHESS, model: Gemini1.5-Pro, dataset: spider/test}, values: {ex: 87.2}}
    - {labels: {type: Prompting, system: CHESS, model: Gemini1.5-Pro, dataset: bird/dev}, values: {ex: 68.3}}
    - {labels: {type: Prompting, system: E-SQL, model: GPT-4o-mini, dataset: spider/test}, values: {ex: 74.8}}
    - {labels: {type: Prompting, system: E-SQL, model: GPT-4o-mini, dataset: bird/dev}, values: {ex: 61.6}}
    - {labels: {type: Prompting, system: MAC-SQL, model: GPT-4, dataset: spider/dev}, values: {ex: 86.8}}
    - {labels: {type: Prompting, system: MAC-SQL, model: GPT-4, dataset: spider/test}, values: {ex: 82.8}}
    - {labels: {type: Prompting, system: MAC-SQL, model: GPT-4, dataset: bird/dev}, values: {ex: 59.4}}
    - {labels: {type: Prompting, system: RSL-SQL, model: GPT-4o, dataset: spider/test}, values: {ex: 87.9}}
    - {labels: {type: Prompting, system: RSL-SQL, model: GPT-4o, dataset: bird/dev}, values: {ex: 67.2}}
    - {labels: {type: Prompting, system: MCS-SQL, model: GPT-4, dataset: spider/dev}, values: {ex: 89.5}}
    - {labels: {type: Prompting, system: MCS-SQL, model: GPT-4, dataset: spider/test}, values: {ex: 89.6}}
    - {labels: {type: Prompting, system: MCS-SQL, model: GPT-4, dataset: bird/dev}, values: {ex: 63.4}}
    - {labels: {type: SFT, system: CodeS-7B, dataset: spider/dev}, values: {ex: 85.4}}
    - {labels: {type: SFT, system: CodeS-7B, dataset: spider/test}, values: {ex: 83.5}}
    - {labels: {type: SFT, system: CodeS-7B, dataset: bird/dev}, values: {ex: 57.2}}
    - {labels: {type: SFT, system: CodeS-15B, dataset: spider/dev}, values: {ex: 84.9}}
    - {labels: {type: SFT, system: CodeS-15B, dataset: spider/test}, values: {ex: 85.0}}
    - {labels: {type: SFT, system: CodeS-15B, dataset: bird/dev}, values: {ex: 58.5}}
    - {labels: {type: SFT, system: SENSE-7B, dataset: spider/dev}, values: {ex: 83.2}}
    - {labels: {type: SFT, system: SENSE-7B, dataset: spider/test}, values: {ex: 83.5}}
    - {labels: {type: SFT, system: SENSE-7B, dataset: bird/dev}, values: {ex: 51.8}}
    - {labels: {type: SFT, system: SENSE-13B, dataset: spider/dev}, values: {ex: 84.1}}
    - {labels: {type: SFT, system: SENSE-13B, dataset: spider/test}, values: {ex: 86.6}}
    - {labels: {type: SFT, system: SENSE-13B, dataset: bird/dev}, values: {ex: 55.5}}
    - {labels: {type: SFT, system: DTS-SQL, model: Deepseek-7B, dataset: spider/dev}, values: {ex: 85.5}}
    - {labels: {type: SFT, system: DTS-SQL, model: Deepseek-7B, dataset: spider/test}, values: {ex: 84.4}}
    - {labels: {type: SFT, system: DTS-SQL, model: Deepseek-7B, dataset: bird/dev}, values: {ex: 55.8}}
    - {labels: {type: SFT, system: ExSL, model: Deepseek-Coder-6.7B, dataset: spider/dev}, values: {ex: 82.4, roc_auc: 99.76, pr_auc: 98.44}}
    - {labels: {type: SFT, system: ExSL, model: Deepseek-Coder-6.7B, dataset: spider/test}, values: {ex: 83.0, roc_auc: 99.70, pr_auc: 98.40}}
    - {labels: {type: SFT, system: ExSL, model: Deepseek-Coder-6.7B, dataset: bird/dev}, values: {ex: 63.2, roc_auc: 99.38, pr_auc: 93.67}}
    - {labels: {type: SFT, system: ROUTE, model: Qwen2.5-7B, dataset: spider/dev}, values: {ex: 83.6}}
    - {labels: {type: SFT, system: ROUTE, model: Qwen2.5-7B, dataset: spider/test}, values: {ex: 83.7}}
    - {labels: {type: SFT, system: ROUTE, model: Qwen2.5-7B, dataset: bird/dev}, values: {ex: 55.9}}
    - {labels: {type: SFT, system: ROUTE, model: Qwen2.5-14B, dataset: spider/dev}, values: {ex: 87.3}}
    - {labels: {type: SFT, system: ROUTE, model: Qwen2.5-14B, dataset: spider/test}, values: {ex: 87.1}}
    - {labels: {type: SFT, system: ROUTE, model: Qwen2.5-14B, dataset: bird/dev}, values: {ex: 60.9}}
    - {labels: {type: SFT, system: DB-Explore, model: Qwen2.5-Coder-7B, dataset: spider/dev}, values: {ex: 84.0}}
    - {labels: {type: SFT, system: DB-Explore, model: Qwen2.5-Coder-7B, dataset: bird/dev}, values: {ex: 52.1}}
    - {labels: {type: SFT, system: BASE-SQL, model: Qwen2.5-Coder-14B, dataset: spider/dev}, values: {ex: 86.8}}
    - {labels: {type: SFT, system: BASE-SQL, model: Qwen2.5-Coder-14B, dataset: spider/test}, values: {ex: 87.9}}
    - {labels: {type: SFT, system: BASE-SQL, model: Qwen2.5-Coder-14B, dataset: bird/dev}, values: {ex: 63.8}}
    - {labels: {type: SFT, system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: spider/dev}, values: {ex: 87.0, link_precision: 88.09, link_recall: 98.12, roc_auc: 99.86, pr_auc: 98.70}}
    - {labels: {type: SFT, system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: spider/test}, values: {ex: 86.8, link_precision: 90.28, link_recall: 98.65, roc_auc: 99.87, pr_auc: 99.10}}
    - {labels: {type: SFT, system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: bird/dev}, values: {ex: 60.4, link_precision: 76.14, link_recall: 94.83, roc_auc: 99.46, pr_auc: 94.31}}
    - {labels: {type: SFT, system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: spider/dev}, values: {ex: 88.4, link_precision: 91.07, link_recall: 99.03, roc_auc: 99.91, pr_auc: 99.29}}
    - {labels: {type: SFT, system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: spider/test}, values: {ex: 88.9, link_precision: 93.74, link_recall: 98.58, roc_auc: 99.89, pr_auc: 99.26}}
    - {labels: {type: SFT, system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: bird/dev}, values: {ex: 64.9, link_precision: 75.12, link_recall: 96.68, roc_auc: 99.54, pr_auc: 95.42}}
    # Table 8
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: spider-syn}, values: {ex: 77.2}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: spider-realistic}, values: {ex: 83.0}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: spider-dk}, values: {ex: 75.9}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-7B, dataset: kaggledbqa}, values: {ex: 47.0}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: spider-syn}, values: {ex: 79.6}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: spider-realistic}, values: {ex: 84.1}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: spider-dk}, values: {ex: 79.1}}
    - {labels: {system: JOLT-SQL, model: Qwen2.5-Coder-14B, dataset: kaggledbqa}, values: {ex: 52.4}}

- citation: Song et al., JOLT-SQL
  labels: {model: Qwen2.5-Coder-7B}
  results:
    # Tables 3 and 4
    - {labels: {system: w/o LBA, dataset: spider/dev}, values: {ex: 84.8, link_precision: 79.83, link_recall: 95.04, roc_auc: 99.34, pr_auc: 95.41}}
    - {labels: {system: w/o LBA, dataset: bird/dev}, values: {ex: 58.3, link_precision: 66.01, link_recall: 92.73, roc_auc: 98.86, pr_auc: 88.02}}
    - {labels: {system: w/o NSS, dataset: spider/dev}, values: {ex: 86.1}}
    - {labels: {system: w/o NSS, dataset: bird/dev}, values: {ex: 58.6}}
    - {labels: {system: w/o SA & NSS, dataset: spider/dev}, values: {ex: 85.9}}
    - {labels: {system: w/o SA & NSS, dataset: bird/dev}, values: {ex: 59.2}}
    - {labels: {system: w/o LBA & SA & NSS, dataset: spider/dev}, values: {ex: 84.5}}
    - {labels: {system: w/o LBA & SA & NSS, dataset: bird/dev}, values: {ex: 57.7}}
    # Table 5
    - {labels: {system: "#1", training: full, inference: full, dataset: spider/dev}, values: {ex: 82.8}}
    - {labels: {system: "#1", training: full, inference: full, dataset: bird/dev}, values: {ex: 52.9}}
    - {labels: {system: "#2", training: full, inference: gold, dataset: spider/dev}, values: {ex: 89.6}}
    - {labels: {system: "#2", training: full, inference: gold, dataset: bird/dev}, values: {ex: 68.5}}
    - {labels: {system: "#3", training: gold, inference: gold, dataset: spider/dev}, values: {ex: 90.5}}
    - {labels: {system: "#3", training: gold, inference: gold, dataset: bird/dev}, values: {ex: 72.2}}
    - {labels: {system: "#4", training: full, inference: linked, dataset: spider/dev}, values: {ex: 85.9}}
    - {labels: {system: "#4", training: full, inference: linked, dataset: bird/dev}, values: {ex: 59.2}}
    - {labels: {system: "#5", training: gold, inference: linked, dataset: spider/dev}, values: {ex: 86.1}}
    - {labels: {system: "#5", training: gold, inference: linked, dataset: bird/dev}, values: {ex: 58.6}}
    - {labels: {system: "#6", training: gold & random noise, inference: linked, dataset: spider/dev}, values: {ex: 86.4}}
    - {labels: {system: "#6", training: gold & random noise, inference: linked, dataset: bird/dev}, values: {ex: 59.6}}
    - {labels: {system: "#7", training: gold & confusing noise, inference: linked, dataset: spider/dev}, values: {ex: 87.0}}
    - {labels: {system: "#7", training: gold & confusing noise, inference: linked, dataset: bird/dev}, values: {ex: 60.4}}
    # Tables 6 and 7, less the times, which belong to the paper's GPU
    - {labels: {system: Plain SFT, dataset: spider/dev}, values: {ex: 82.7}}
    - {labels: {system: Two-stage, dataset: spider/dev}, values: {ex: 84.8, link_precision: 93.67, link_recall: 94.15}}
    # Table 9
    - {labels: {system: Less data, share: 5%, dataset: spider/dev}, values: {ex: 81.9}}
    - {labels: {system: Less data, share: 5%, dataset: bird/dev}, values: {ex: 54.0}}
    - {labels: {system: Less data, share: 10%, dataset: spider/dev}, values: {ex: 83.8}}
    - {labels: {system: Less data, share: 10%, dataset: bird/dev}, values: {ex: 55.3}}
    - {labels: {system: Less data, share: 25%, dataset: spider/dev}, values: {ex: 85.4}}
    - {labels: {system: Less data, share: 25%, dataset: bird/dev}, values: {ex: 58.5}}
    - {labels: {system: Less data, share: 50%, dataset: spider/dev}, values: {ex: 86.4}}
    - {labels: {system: Less data, share: 50%, dataset: bird/dev}, values: {ex: 59.7}}
    - {labels: {system: Less data, share: 100%, dataset: spider/dev}, values: {ex: 87.0}}
    - {labels: {system: Less data, share: 100%, dataset: bird/dev}, values: {ex: 60.4}}
