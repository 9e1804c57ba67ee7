# The figures printed in Shi et al., "Dialect-SQL: An Adaptive Framework for Bridging the
# Dialect Gap in Text-to-SQL", 2025.

- citation: Shi et al. 2025, Dialect-SQL
  labels: {engine: sqlite}
  results:
    # Table 2
    - {labels: {system: Direct-SQL, model: Llama-3.1-70B, dataset: spider/dev}, values: {ex: 77.3, em: 42.5, ves: 76.29}}
    - {labels: {system: Direct-SQL, model: Llama-3.1-70B, dataset: bird/dev}, values: {ex: 48.96, ves: 50.86}}
    - {labels: {system: Direct-SQL w/o regeneration, model: Llama-3.1-70B, dataset: spider/dev}, values: {ex: 75.2, em: 41.8, ves: 74.23}}
    - {labels: {system: Direct-SQL w/o regeneration, model: Llama-3.1-70B, dataset: bird/dev}, values: {ex: 47.85, ves: 49.74}}
    - {labels: {system: Dialect-SQL, model: Llama-3.1-70B, dataset: spider/dev}, values: {ex: 79.8, em: 34.7, ves: 79.10}}
    - {labels: {system: Dialect-SQL, model: Llama-3.1-70B, dataset: bird/dev}, values: {ex: 53.32, ves: 53.88}}
    - {labels: {system: Dialect-SQL w/o regeneration, model: Llama-3.1-70B, dataset: spider/dev}, values: {ex: 77.5, em: 32.8, ves: 76.68}}
    - {labels: {system: Dialect-SQL w/o regeneration, model: Llama-3.1-70B, dataset: bird/dev}, values: {ex: 51.89, ves: 52.82}}
    - {labels: {system: Direct-SQL, model: DeepSeek-R1-Distill-Qwen-32B, dataset: spider/dev}, values: {ex: 82.5, em: 61.4, ves: 82.78}}
    - {labels: {system: Direct-SQL, model: DeepSeek-R1-Distill-Qwen-32B, dataset: bird/dev}, values: {ex: 55.61, ves: 57.16}}
    - {labels: {system: Direct-SQL w/o regeneration, model: DeepSeek-R1-Distill-Qwen-32B, dataset: spider/dev}, values: {ex: 81.8, em: 61.1, ves: 82.13}}
    - {labels: {system: Direct-SQL w/o regeneration, model: DeepSeek-R1-Distill-Qwen-32B, dataset: bird/dev}, values: {ex: 52.61, ves: 54.02}}
    - {labels: {system: Dialect-SQL, model: DeepSeek-R1-Distill-Qwen-32B, dataset: spider/dev}, values: {ex: 83.0, em: 33.7, ves: 82.44}}
    - {labels: {system: Dialect-SQL, model: DeepSeek-R1-Distill-Qwen-32B, dataset: bird/dev}, values: {ex: 56.84, ves: 57.44}}
    - {labels: {system: Dialect-SQL w/o regeneration, model: DeepSeek-R1-Distill-Qwen-32B, dataset: spider/dev}, values: {ex: 80.4, em: 33.0, ves: 79.82}}
    - {labels: {system: Dialect-SQL w/o regeneration, model: DeepSeek-R1-Distill-Qwen-32B, dataset: bird/dev}, values: {ex: 52.54, ves: 53.30}}
    # Table 3
    - {labels: {system: Dialect-SQL w/o hard, model: Llama-3.1-70B, dataset: bird/dev}, values: {ex: 51.43}}

- citation: Shi et al. 2025, Dialect-SQL
  labels: {model: GPT-4o, dataset: bird/dev}
  results:
    # Table 4
    - {labels: {system: Transpiled from sqlite, engine: sqlite}, values: {ex: 59.32}}
    - {labels: {system: Transpiled from sqlite, engine: postgres}, values: {ex: 52.80}}
    - {labels: {system: Transpiled from sqlite, engine: sqlserver}, values: {ex: 51.43}}
    - {labels: {system: Transpiled from sqlite, engine: oracle}, values: {ex: 52.80}}
    - {labels: {system: Transpiled from sqlite, engine: mysql}, values: {ex: 52.41}}
    - {labels: {system: Transpiled from postgres, engine: sqlite}, values: {ex: 57.17}}
    - {labels: {system: Transpiled from postgres, engine: postgres}, values: {ex: 51.04}}
    - {labels: {system: Transpiled from postgres, engine: sqlserver}, values: {ex: 55.61}}
    - {labels: {system: Transpiled from postgres, engine: oracle}, values: {ex: 57.17}}
    - {labels: {system: Transpiled from postgres, engine: mysql}, values: {ex: 57.95}}
    - {labels: {system: Transpiled from sqlserver, engine: sqlite}, values: {ex: 57.63}}
    - {labels: {system: Transpiled from sqlserver, engine: postgres}, values: {ex: 56.39}}
    - {labels: {system: Transpiled from sqlserver, engine: sqlserver}, values: {ex: 58.02}}
    - {labels: {system: Transpiled from sqlserver, engine: oracle}, values: {ex: 55.87}}
    - {labels: {system: Transpiled from sqlserver, engine: mysql}, values: {ex: 59.06}}
    - {labels: {system: Transpiled from oracle, engine: sqlite}, values: {ex: 56.84}}
    - {labels: {system: Transpiled from oracle, engine: postgres}, values: {ex: 57.56}}
    - {labels: {system: Transpiled from oracle, engine: sqlserver}, values: {ex: 46.87}}
    - {labels: {system: Transpiled from oracle, engine: oracle}, values: {ex: 57.82}}
    - {labels: {system: Transpiled from oracle, engine: mysql}, values: {ex: 57.30}}
    - {labels: {system: Transpiled from mysql, engine: sqlite}, values: {ex: 57.04}}
    - {labels: {system: Transpiled from mysql, engine: postgres}, values: {ex: 54.89}}
    - {labels: {system: Transpiled from mysql, engine: sqlserver}, values: {ex: 56.39}}
    - {labels: {system: Transpiled from mysql, engine: oracle}, values: {ex: 54.43}}
    - {labels: {system: Transpiled from mysql, engine: mysql}, values: {ex: 57.69}}
    - {labels: {system: Direct-SQL, engine: sqlite}, values: {ex: 59.32}}
    - {labels: {system: Direct-SQL, engine: postgres}, values: {ex: 51.04}}
    - {labels: {system: Direct-SQL, engine: sqlserver}, values: {ex: 58.02}}
    - {labels: {system: Direct-SQL, engine: oracle}, values: {ex: 57.82}}
    - {labels: {system: Direct-SQL, engine: mysql}, values: {ex: 57.69}}
    - {labels: {system: Dialect-SQL, engine: sqlite}, values: {ex: 63.30}}
    - {labels: {system: Dialect-SQL, engine: postgres}, values: {ex: 61.34}}
    - {labels: {system: Dialect-SQL, engine: sqlserver}, values: {ex: 59.78}}
    - {labels: {system: Dialect-SQL, engine: oracle}, values: {ex: 61.15}}
    - {labels: {system: Dialect-SQL, engine: mysql}, values: {ex: 60.10}}
