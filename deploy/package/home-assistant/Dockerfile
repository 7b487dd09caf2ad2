# Put the tarball for this machine's architecture beside this file.
FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends jq python3-venv tzdata \
    && rm -rf /var/lib/apt/lists/*
ADD earwitness-*.tar.gz /opt/
RUN mv /opt/earwitness-* /opt/earwitness \
    && python3 -m venv /opt/earwitness-bridges \
    && /opt/earwitness-bridges/bin/pip install --no-cache-dir \
        "$(echo /opt/earwitness/share/earwitness/python/*.whl)[wyoming]"
ENV PATH=/opt/earwitness/bin:/opt/earwitness-bridges/bin:$PATH
COPY run.sh /
CMD ["bash", "/run.sh"]
