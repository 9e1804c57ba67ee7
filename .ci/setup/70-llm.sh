# A real OpenAI-compatible server. The test that needs it writes its model file and starts it.
in_background conda_install llama 'llama.cpp=9222=cpu*'
export TEXTSQL_LLAMA_SERVER=$tools/llama/bin/llama-server
