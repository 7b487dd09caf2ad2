# Home Assistant Core with what its voice integrations import. Its pins conflict with the bridges'.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14.8
  - pip=26.2.1
  - pip:
      - homeassistant==2026.12.3
      - aiohasupervisor==0.11.0
      - gazetteer-matcher==1.1.0
      - ha-ffmpeg==3.2.2
      - hassil==3.13.1
      - home-assistant-intents==2026.12.1
      - mcp==2.3.0
      - mutagen==1.48.1
      - wyoming==1.11.0
      # Home Assistant asks for 1.0 of these, which have no wheels for its Python.
      - pymicro-vad==2.1.0
      - pyspeex-noise==2.0.1
