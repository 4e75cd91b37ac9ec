#!/usr/bin/env bash
# usage: setup.sh FOLDER [PEER...]
# Installs those peers, or all, at pinned versions. What is already there is kept.
set -euo pipefail
mkdir -p "$1"
cd "$1"
shift
peers=$(printf '%s\n' "$@")

wanted() { # a pattern for peers' names
  [ -z "$peers" ] || grep -qE "$1" <<<"$peers"
}

conda_env() { # folder and program, packages...
  local name=$1
  shift
  [ ! -x "$name/bin/$name" ] || return 0
  command -v micromamba >/dev/null || { echo "installing the peers needs micromamba on the PATH" >&2; exit 1; }
  echo "installing $*" >&2
  micromamba create -y -p "$PWD/$name" -c conda-forge "$@" >"$name.log" 2>&1 || { tail -20 "$name.log" >&2; exit 1; }
}

pip_install() {
  venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

npm_install() {
  mkdir -p npm
  [ -f npm/package.json ] || echo '{"private":true}' >npm/package.json
  PATH="$PWD/node/bin:$PATH" npm install --prefix npm --silent --no-audit --no-fund --prefer-offline --ignore-scripts \
    --save-exact "$@"
}

# Separate environments, because these builds of Bun and Node need different versions of ICU.
conda_env python python=3.14.8 pip
if wanted 'node|quickjs|pyodide'; then conda_env node nodejs=26.10.0; fi
if wanted deno; then conda_env deno deno=2.8.0; fi
if wanted bun; then conda_env bun bun=1.3.11; fi

# A venv, so that the peers' packages do not slow the start of the bare interpreter.
[ -x venv/bin/python ] || python/bin/python -m venv venv
if wanted eryx; then pip_install pyeryx==0.11.0; fi
if wanted monty; then pip_install pydantic-monty==1.7.0; fi
if wanted quickjs; then npm_install quickjs-emscripten@0.32.0; fi
if wanted pyodide; then npm_install pyodide@314.0.8; fi
