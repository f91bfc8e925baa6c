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
  2:
    datasets: [adult]
    methods: [selor]
    seeds: [0, 1]
    swept_seeds: [0, 1]
    record_exhibits: [table9]
    recorded: '2026-12-30'
    commit: 91ec30753baecd43e91d03f3c8bc5e5d4fc830fd
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: true
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
files: {config.yaml: f613f251c4ad133ad8b796ca852a161ee9564fc7cd768256b6190bc36b47f814,
  metrics.csv: 6843bd0f013686f2d297c322f03edaefe8f8479996de44fdc8ce5328d4461666, table9.csv: 6e266ce9e408cf1e7cf4091675c06fb97a8e5d99feea1ab83abd119d94c33898}
