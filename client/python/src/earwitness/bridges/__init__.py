"""Bridges to Home Assistant, MCP clients and Pipecat. Each needs the extra of its name."""
