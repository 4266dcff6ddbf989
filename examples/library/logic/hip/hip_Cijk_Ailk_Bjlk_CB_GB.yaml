- {MinimumRequiredVersion: 4.33.0}
- hip
- fallback
- [Device 0000]
- {OperationType: GEMM, DataType: 2, DestDataType: 2, ComputeDataType: 2, HighPrecisionAccumulate: false,
   TransposeA: false, TransposeB: true, ComplexConjugateA: false, ComplexConjugateB: false,
   UseBeta: true, Batched: true, StridedBatched: false}
- - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [4, 4], DepthU: 8}
- [2, 3, 0, 1]
- - [[1024, 1024, 1, 1024], [0, 0]]
- null
