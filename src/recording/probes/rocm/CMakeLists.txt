strait_gpu_layer(activity.cpp agents.cpp calls.cpp kernel_names.cpp library.cpp old_roctx.cpp
                 origins.cpp registration.cpp tool.cpp)
strait_layout_check(layout_check.cpp)
