- {MinimumRequiredVersion: 4.33.0}
- hip
- fallback
- [Device 0000]
- {OperationType: GEMM, DataType: 3, DestDataType: 3, ComputeDataType: 3, HighPrecisionAccumulate: false,
   TransposeA: true, TransposeB: true, ComplexConjugateA: false, ComplexConjugateB: true,
   UseBeta: true, Batched: true, StridedBatched: false}
- - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [2, 2], DepthU: 8}
- [2, 3, 0, 1]
- - [[1024, 1024, 1, 1024], [0, 0]]
- null
