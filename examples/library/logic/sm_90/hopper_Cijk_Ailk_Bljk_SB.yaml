# The speeds are GFLOP/s on an H100 SXM, as the mean of the four transpositions.
- {MinimumRequiredVersion: 4.33.0}
- hopper
- sm_90
- [Device 0000]
- {OperationType: GEMM, DataType: 0, DestDataType: 0, ComputeDataType: 0, HighPrecisionAccumulate: false,
   TransposeA: false, TransposeB: false, ComplexConjugateA: false, ComplexConjugateB: false,
   UseBeta: true, Batched: true, StridedBatched: true}
- - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [16, 8], DepthU: 8}
  - {KernelLanguage: Source, WorkGroup: [16, 8, 1], ThreadTile: [8, 8], DepthU: 16}
  - {KernelLanguage: Source, WorkGroup: [16, 8, 1], ThreadTile: [4, 4], DepthU: 32}
  - {KernelLanguage: Source, WorkGroup: [8, 16, 1], ThreadTile: [4, 2], DepthU: 32}
- [2, 3, 0, 1]
- - [[256, 256, 1, 256], [3, 6800]]
  - [[512, 512, 1, 512], [2, 23300]]
  - [[1024, 1024, 1, 1024], [1, 39700]]
  - [[1536, 1536, 1, 1536], [1, 36100]]
  - [[2048, 2048, 1, 2048], [0, 51300]]
  - [[3072, 3072, 1, 3072], [1, 49200]]
  - [[4096, 4096, 1, 4096], [0, 52000]]
- null
