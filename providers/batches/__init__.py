"""The batch APIs of OpenAI, Anthropic and Gemini, as steps for a sender to carry out."""
