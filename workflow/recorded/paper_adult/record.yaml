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
  3:
    datasets: [adult]
    methods: [selor]
    seeds: [2, 3]
    swept_seeds: [2, 3]
    record_exhibits: [table9]
    recorded: '2026-12-30'
    commit: becffcd48eedfaceafbd52c3425fcdc8e3bda10c
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: true
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
  4:
    datasets: [adult]
    methods: [selor]
    seeds: [4]
    swept_seeds: [4]
    record_exhibits: [table9]
    recorded: '2026-12-30'
    commit: becffcd48eedfaceafbd52c3425fcdc8e3bda10c
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: true
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
files: {config.yaml: f613f251c4ad133ad8b796ca852a161ee9564fc7cd768256b6190bc36b47f814,
  metrics.csv: 6f89f10aa8a318d9b0a69ca88cf2505607c1c9c3d318a0514f94bff23df317c8, table9.csv: 594efa64586a84b173be260763611f4ed12853da57accd0bc567af53abf4f96f}
