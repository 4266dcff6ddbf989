- {MinimumRequiredVersion: 4.33.0}
- hip
- fallback
- [Device 0000]
- {OperationType: GEMM, DataType: 4, DestDataType: 4, ComputeDataType: 4, HighPrecisionAccumulate: false,
   TransposeA: false, TransposeB: false, ComplexConjugateA: false, ComplexConjugateB: false,
   UseBeta: true, Batched: true, StridedBatched: false}
- - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [4, 4], DepthU: 16}
- [2, 3, 0, 1]
- - [[1024, 1024, 1, 1024], [0, 0]]
- null
