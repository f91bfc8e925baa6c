parts:
  1:
    datasets: [adult]
    methods: [base, senn, senn_original, rcn]
    seeds: [0, 1, 2, 3, 4]
    swept_seeds: [0, 1, 2, 3, 4]
    record_exhibits: [table9]
    recorded: '2026-12-29'
    commit: 1fcd1a116fd96c09c74698323551bba50bc921ba
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: true
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
files: {config.yaml: de76fabad97c1faf9d16a6c84e1bbdc3f965b4e800621098bbfd99c5ad852b12,
  metrics.csv: 6e3d78ada04c6ad592c02c12f0511360914c456ff620e741e079acab53e914d2, table9.csv: c9551335ebb1ab81f9af2c267c0606394e25249c9aadbb261070542e865dfd7b}
