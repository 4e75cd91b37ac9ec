description: A server on this machine that speaks OpenAI's chat completions, such as llama.cpp's.
value:
  base_url: http://127.0.0.1:8080/v1
