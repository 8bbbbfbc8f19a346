"""Reads a shell command for its effects, without running it.

`parser` builds the tree in `syntax`, `words` expands its words, and `reader` walks it as a shell would, keeping what
it learns in `state`. The other modules know programs. Whatever cannot be known is `UNKNOWN`, and has no effect here:
`verify` judges it.
"""

# To teach it a program, write a function that takes a `ShellCall` and add a row here. Modules load on first use.
_PROGRAMS = {
    "builtins.change_folder": "cd pushd popd",
    "builtins.set_status": "true false : exit return",
    "builtins.test": "test [",
    "builtins.echo": "echo",
    "builtins.printf": "printf",
    "builtins.which": "which type",
    "builtins.pwd": "pwd",
    "builtins.cat": "cat",
    "builtins.read": "read",
    "builtins.set_variables": "set unset shift",
    "builtins.evaluate": "eval source . trap",
    "launchers.shell": "sh bash zsh dash ksh",
    "launchers.wrap": "sudo doas env command builtin exec nohup nice ionice time timeout stdbuf setsid flock busybox"
    " npx bunx uvx uv poetry pipx pdm hatch pipenv npm pnpm yarn pip pip3 conda mamba micromamba pixi rye",
    "launchers.in_a_terminal": "script",
    "launchers.xargs": "xargs parallel",
    "launchers.python": "python",
    "launchers.assay": "assay",
    "launchers.claude": "claude",
    "files.remove": "rm unlink shred trash trash-put rimraf",
    "files.transfer": "cp mv install ln rsync",
    "files.make": "mkdir touch",
    "files.overwrite": "tee sponge truncate",
    "files.change_mode": "chmod chown chgrp chattr",
    "files.write_by_option": "dd curl wget iconv shuf pandoc",
    "files.split": "split csplit",
    "files.rename": "rename",
    "editors.sed": "sed gsed",
    "editors.awk": "awk gawk",
    "editors.edit": "ed ex vi vim nvim nano dos2unix unix2dos sd yq sqlite3",
    "editors.reformat": "black ruff isort prettier eslint gofmt autopep8 yapf",
    "editors.patch": "patch apply_patch applypatch",
    "archives.compress": "gzip bzip2 xz",
    "archives.tar": "tar",
    "archives.zip_file": "zip unzip",
    "lookups.find": "find",
    "lookups.read_only": "ls grep egrep fgrep rg sort uniq head tail cut tr rev"
    " basename dirname realpath readlink base64",
    "git.git": "git",
    "scripts.interpret": "node nodejs bun deno tsx ts-node perl ruby php",
}
HANDLERS = {name: handler for handler, names in _PROGRAMS.items() for name in names.split()}
