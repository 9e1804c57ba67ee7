# The figures printed in Mellah, Kocaman, Haq and Talby, "Efficient schema-less text-to-SQL conversion
# using large language models", Artif Intell Health 1(2), 2024, doi:10.36922/aih.2661, in percent.

- citation: Mellah et al. 2024, Table 5
  labels: {dataset: mimicsql/test}
  results:
    - {labels: {system: TREQS}, values: {lfa: 48}}
    - {labels: {system: TREQS+Recover}, values: {lfa: 55}}
    - {labels: {system: GPT-3.5-Turbo}, values: {lfa: 60}}
    - {labels: {system: LLAMA-2-7B}, values: {lfa: 60}}
    - {labels: {system: Defog-SQLCoder}, values: {lfa: 65}}
    - {labels: {system: GPT-4}, values: {lfa: 70}}
    - {labels: {system: Flan-T5 Base}, values: {lfa: 56}}
    - {labels: {system: Flan-T5 Large}, values: {lfa: 85}}
