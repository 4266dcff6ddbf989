# A part of the recorder, since every probe's calls and the sampler share its ids.
target_sources(strait_record PRIVATE
  capture.cpp code.cpp current_stack.cpp evaluator.cpp frame_tree.cpp interpreter.cpp
  line_table.cpp memory.cpp thread_count.cpp)
