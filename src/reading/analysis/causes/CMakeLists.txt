target_sources(strait_analysis PRIVATE
  culprits.cpp ledger.cpp manner.cpp observer.cpp occasions.cpp search.cpp spots.cpp track.cpp words.cpp)
