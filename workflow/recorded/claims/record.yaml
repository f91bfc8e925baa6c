parts:
  1:
    datasets: [adult, yelp]
    methods: [reference, base, forest, senn, senn_original, rcn, selor, selor_supported]
    seeds: [0, 1, 2, 3, 4]
    swept_seeds: [0, 1, 2, 3, 4]
    record_exhibits: [table_claims, table_rationales, table9, table_support, figure5,
      figure6, figure7, table_connectives, table_stability, figure_noise, table_cost]
    recorded: '2026-12-29'
    commit: 67191579d9627e7e4d9e9622dfa7a49039f4d02b
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
      yelp: [e9de8a1de00b07e4f19801c9babaab64e9d28b1bf4d6860d193c6a06eb89fdee, 36d7ef1cf704f8ff41ebdbd7f09424f9c9a6db6db438117abe597bf0ce8c76cf]
      yelp marks: [b41d671c0585dd17ed0f6a36b9a57a33b1ba594e97e9c037cfb554eff8c96ced,
        517d26c298a03a96391206674acacc7f955f92520dcbc40d219ebb93b65d013e, 81dd32010f7c331e100483537ec7a73514ed01361d0006966e2b0f62a23a7bce]
files: {claims_by_seed.csv: b81fac5ebde39f6d2aecc6205fdfa54d3700b1e0bc4bcfa948a2ccd913798d5b,
  config.yaml: 3dbad677f708f79d6ef588949da9064d98b2a0498a25c9963b5b919b491b045d, figure5.csv: 18ed6cce0eaf0d9398945b59bbd4c56169d70264152fddac5c0611c5e2e869d7,
  figure6.csv: 3ff630afc6a926a4c3a311e49a58df930cdf00442481761e780910388be5ea87, figure7.csv: 400136376f61aa47a24c8af59f894e99e39cb16c4126b44d57fd1a61ed07c095,
  figure_noise.csv: e55b5a62285cccbdba90ede5a93a6b408e5ae2740cfde66a55d91200a0fa18c2,
  metrics.csv: dcf54e9a7f4168af70f0983aa6b6895ce162900e88a4d0cd17e7a05777eddcaf, table9.csv: f2df5204d7c15996fd37ffaf3460c9a9dab3a6baf2fc48516a545f6a5ea171f6,
  table_claims.csv: c94d292d70e94eab82998bc3cc8f51f3a1789093dea8870fb44872e3766694f2,
  table_connectives.csv: dcb4ab4eb866f9cbebf9bd74acc29f82f29ba55f6f06b27421c3553f2413e678,
  table_cost.csv: 0ff12d8399fffd389eec7aa2c6d569681024d6866e20c6ab1e6ac2953e5b3705,
  table_rationales.csv: 250ca25eb1b02a4f65b1fc3786bbcc3b92b1dbf27b5a8e63115a8ceaed01adef,
  table_stability.csv: bdba6caf5e9fb0225da8b2acdbdb7b5ab078ba831038f83d7163b3216af2865c,
  table_support.csv: 89da210eaaf5293326344c095150aa62edfbba4557fd3f5de122c528406cd599}
