- {MinimumRequiredVersion: 4.33.0}
- hopper
- sm_90
- [Device 0000]
- {OperationType: GEMM, DataType: 0, DestDataType: 0, ComputeDataType: 0, HighPrecisionAccumulate: false,
   TransposeA: false, TransposeB: false, ComplexConjugateA: false, ComplexConjugateB: false,
   UseBeta: true, Batched: true, StridedBatched: true}
- - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [8, 8], DepthU: 8}
  - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [4, 4], DepthU: 16}
- [2, 3, 0, 1]
- - [[512, 512, 1, 512], [1, 0]]
  - [[4096, 4096, 1, 4096], [0, 0]]
- null
