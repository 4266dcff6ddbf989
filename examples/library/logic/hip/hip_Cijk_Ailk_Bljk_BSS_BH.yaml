- {MinimumRequiredVersion: 4.33.0}
- hip
- fallback
- [Device 0000]
- {OperationType: GEMM, DataType: 7, DestDataType: 0, ComputeDataType: 0, HighPrecisionAccumulate: true,
   TransposeA: false, TransposeB: false, ComplexConjugateA: false, ComplexConjugateB: false,
   UseBeta: true, Batched: true, StridedBatched: true}
- - {KernelLanguage: Source, WorkGroup: [16, 16, 1], ThreadTile: [4, 4], DepthU: 16}
- [2, 3, 0, 1]
- - [[1024, 1024, 1, 1024], [0, 0]]
- null
