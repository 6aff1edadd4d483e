FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/emma UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --all-extras --no-editable

FROM python:3.11-slim
# For the sandbox. Untested in Docker, whose defaults forbid it: see docs/sandbox.md.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/*
RUN useradd --system --uid 999 emma && install -d -o emma -m 700 /data
COPY --from=build /opt/emma /opt/emma
ENV PATH=/opt/emma/bin:$PATH EMMA_HOME=/data EMMA_URL=http://127.0.0.1:8000 PYTHONUNBUFFERED=1
USER emma
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["emma"]
CMD ["up", "--host", "0.0.0.0"]
