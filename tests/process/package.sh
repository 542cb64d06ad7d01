#!/bin/bash
# tools/package packs this build, and the manual and the completion know every command.
source_root=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

readonly COMPLETION=/usr/share/bash-completion/bash_completion
command -v dpkg-shlibdeps man >/dev/null || skip "this needs Debian's dpkg-dev and man-db"
[[ -f $COMPLETION ]] || skip "this needs bash-completion"

step "the package"
package=$(BRAID_BUILD=$programs/.. "$source_root/tools/package" --no-build .)
dpkg-deb --extract "$package" root
prints 'libc6 \(>= .*liburing2' dpkg-deb --field "$package" Depends
! dpkg-deb --contents "$package" | grep -v ' root/root ' || die "those files are not root's"
prints '^drwxr-xr-x .* ./etc/braid/$' dpkg-deb --contents "$package"
[[ -z $(ls -A root/etc/braid) && ! -e root/var ]] || die "a purge would remove the node's own files"
cmp root/usr/share/doc/braid/docs/converged.md "$source_root/docs/converged.md"
prints '^braidd ' root/usr/bin/braidd --version
prints '^usage: braid-acceptance ' root/usr/bin/braid-acceptance --help
[[ -f root/usr/share/braid/acceptance/evaluation/report.css ]] || die "the report's style is missing"

step "all that the units and the rule run is in it"
callers=(root/usr/lib/{systemd/system/braid{d,-host,-fs}.service,udev/rules.d/61-braid.rules,braid/*})
grep -ohE '/usr/[a-z/]*/(braidd?|host-stopped)\b[a-z -]*' "${callers[@]}" >calls
(($(wc -l <calls) == 8)) || die "these are not the calls that were expected: $(<calls)"
while read -r program words; do
    [[ -x root$program ]] || die "$program is missing"
    # shellcheck disable=SC2086 # a list of words
    [[ -z $words ]] || "root$program" --help ${words/--timeout/} >/dev/null
done <calls

step "the manual"
for page in 1/braid.1 1/braid-acceptance.1 5/braid.conf.5 8/braidd.8; do
    MANWIDTH=200 man --warnings --local-file "root/usr/share/man/man$page.gz" >"${page#*/}" 2>error
    [[ ! -s error ]] || die "$page: $(<error)"
done
mapfile -t commands < <(braid --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]\+\( [a-z-]\+\)\?\).*/\1/p')
((${#commands[@]} > 30)) || die "too few commands: ${commands[*]}"
for command in "${commands[@]}"; do prints "^ +braid $command( |$)" cat braid.1; done
for key in $(braidd --help | awk '$2 == "=" { print $1 }'); do prints "^ +$key = " cat braid.conf.5; done
prints '^ +--raid ' cat braid.1

step "the completion"
# offers LINE: what Tab would, at its end.
offers() {
    bash -c '. "$0" && . root/usr/share/bash-completion/completions/braid
        COMP_LINE=$1 COMP_POINT=${#1}
        read -ra COMP_WORDS <<<"$1"
        [[ $1 != *" " ]] || COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _braid
        echo "${COMPREPLY[*]}"' $COMPLETION "$1"
}
new_cluster
prints '^volume$' offers 'braid vol'
prints '^connect$' offers 'braid --json host co'
prints '^--share --size --socket$' offers 'braid volume create x --s'
prints '^always auto$' offers 'braid volume create x --journal '
BRAID_DIR='' prints '^vol1 vol2 vol3 vol4 vol5$' offers 'braid -C lab volume show '
prints '^node1 node2 node3 node4 node5$' offers 'braid volume move vol1 --to '
prints '^$' offers 'braid volume show vol1 '
prints '^nfs ocfs2 scale$' offers 'braid fs create x --type '
prints '^vol1 vol2 vol3 vol4 vol5$' offers 'braid fs create x --volumes '
prints '^vol1 vol2 vol3 vol4 vol5$' offers 'braid bench vol1 '
