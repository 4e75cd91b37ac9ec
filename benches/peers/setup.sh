#!/usr/bin/env bash
# Installs every peer, at a pinned version, into the folder $1. What is already there is kept.
set -euo pipefail
mkdir -p "$1"
cd "$1"

conda_env() { # folder and program, packages...
  local name=$1
  shift
  [ ! -x "$name/bin/$name" ] || return 0
  command -v micromamba >/dev/null || { echo "installing the peers needs micromamba on the PATH" >&2; exit 1; }
  echo "installing $*" >&2
  micromamba create -y -p "$PWD/$name" -c conda-forge "$@" >"$name.log" 2>&1 || { tail -20 "$name.log" >&2; exit 1; }
}
# Separate environments, because these builds of Bun and Node need different versions of ICU.
conda_env python python=3.14.8 pip
conda_env node nodejs=26.10.0
conda_env deno deno=2.8.0
conda_env bun bun=1.3.11

# A venv, so that the peers' packages do not slow the start of the bare interpreter.
[ -x venv/bin/python ] || python/bin/python -m venv venv
venv/bin/python -m pip install --quiet --disable-pip-version-check pyeryx==0.11.0 pydantic-monty==1.7.0

mkdir -p npm
cd npm
[ -f package.json ] || echo '{"private":true}' >package.json
PATH="$PWD/../node/bin:$PATH" npm install --silent --no-audit --no-fund --prefer-offline --ignore-scripts --save-exact \
  quickjs-emscripten@0.32.0 pyodide@314.0.8
