# libtorch for the tensor runtime, and in the same environment its oracles and TRL's trainers.
install_torch() {
	conda_install torch python=3.12 pytorch-cpu=2.13 transformers=4.57 peft sentence-transformers accelerate
	"$tools/torch/bin/python" -m pip install --quiet --no-compile --root-user-action ignore trl==1.21.0 datasets==5.0.1 'transformers==4.57.*'
}
in_background install_torch
export TEXTSQL_LIBTORCH=$tools/torch
export TEXTSQL_TORCH_PYTHON=$tools/torch/bin/python
