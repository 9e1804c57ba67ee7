# libtorch for the tensor runtime, and in the same environment its oracles.
in_background conda_install torch python=3.12 pytorch-cpu=2.13 transformers=4.57 peft sentence-transformers accelerate
export TEXTSQL_LIBTORCH=$tools/torch
export TEXTSQL_TORCH_PYTHON=$tools/torch/bin/python
