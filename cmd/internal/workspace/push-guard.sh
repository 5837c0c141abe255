# A remote helper for pushes, as gitremote-helpers(7) describes. It refuses a ref that would publish
# the user's uncommitted work or a secret, and hands any other to a second git push, which goes the usual way.
set -f
here=$(dirname "$0") url=$2
start=$(cat "$here/start") baseline=$(cat "$here/baseline")
set -- # from here on, the options and refspecs of that second push
refspecs=0

# unpublished lists what leads to $1 and is neither the user's nor on a remote. The other arguments are options.
unpublished() {
	tip=$1 && shift
	git rev-list "$@" --ignore-missing --stdin "$tip" --not --remotes <"$here/known"
}

# written prints the files that commits write, and those of the baseline that they hold under another name.
written() {
	for commit; do
		git diff-tree -r -z -c --root --no-commit-id --name-only --diff-filter=d "$commit"
		[ -z "$baseline" ] || git diff-tree -r -z -C --name-status --diff-filter=RC "$baseline" "$commit"
	done
}

# An edit hides a draft's id, and nothing proves that the draft is gone from the file. So its name counts too.
publishes_drafts() {
	objects=$(unpublished "$1" --objects --no-object-names --missing=allow-any) || return 0
	printf '%s\n' "$objects" | grep -qxFf "$here/drafts" && return 0
	written $(unpublished "$1") | LC_ALL=C tr '\0' '\n' | LC_ALL=C sed 's|.*|//&/|' | LC_ALL=C grep -qFf "$here/names"
}

# publishes_secret has the run's latest supervisor search what leads to $1, and the name $2.
publishes_secret() (
	IFS='
'
	[ -s "$here/search" ] || return 1
	set -- $(cat "$(cat "$here/search")") "$1" "$2" "$start"
	if [ $# -le 3 ] || [ ! -x "$1" ]; then
		echo "This push is refused: the program that searches it for secrets has moved or is gone. Resuming the run mends that." >&2
		return 0
	fi
	! { cat "$here/known" && git rev-parse --remotes; } | "$@" >&2
)

explain() {
	echo "This push would publish the user's uncommitted work: the baseline commit, or a file that they have not committed." >&2
	if [ -n "$start" ]; then
		echo "Push a branch that has only your own commits and leaves those files alone: start it at $start, and cherry-pick them." >&2
	fi
}

# open_lfs lets Git LFS upload until this push is over.
open_lfs() {
	trap 'mv "$here/lfs-open" "$here/lfs-closed" 2>/dev/null' EXIT
	trap 'exit 1' HUP INT PIPE TERM
	mv "$here/lfs-closed" "$here/lfs-open" 2>/dev/null
}

# real runs git with the remote "unguarded". No pushInsteadOf rule applies to an explicit pushurl.
real() { git -c push.negotiate=false -c remote.unguarded.url="$url" -c remote.unguarded.pushurl="$url" "$@" </dev/null; }

# report turns the lines of git push --porcelain into a helper's.
report() {
	while IFS='	' read -r flag refspec summary; do
		if [ "$flag" = '!' ]; then
			echo "error ${refspec#*:} $summary"
		elif [ -n "$summary" ]; then
			echo "ok ${refspec#*:}"
		fi
	done
}

while read -r command name value; do
	case "$command $name" in
	'capabilities ') printf 'push\noption\nobject-format\n\n' ;;
	'option dry-run' | 'option atomic') set -- "$@" "--$name" && echo ok ;;
	'option cas') set -- "$@" "--force-with-lease=$value" && echo ok ;;
	'option push-option') value=${value#\"} && set -- "$@" "--push-option=${value%\"}" && echo ok ;;
	'option object-format' | 'option force-if-includes') echo ok ;;
	'option '*) echo unsupported ;;
	'list '*)
		# The hook of Git LFS uploads right after this, before git tells what is being pushed.
		if [ -d "$here/../lfs" ] && publishes_secret '' ''; then
			exit 1
		fi
		open_lfs
		refs=$(real ls-remote --refs unguarded) || exit 1
		echo ":object-format $(git rev-parse --show-object-format)"
		[ -z "$refs" ] || printf '%s\n' "$refs" | tr '\t' ' '
		echo
		;;
	'push '*)
		source=${name%%:*} && source=${source#+}
		if [ -n "$source" ] && publishes_drafts "$source"; then
			explain
			echo "error ${name#*:} it holds the user's uncommitted work"
		elif [ -n "$source" ] && publishes_secret "$source" "${name#*:}"; then
			echo "error ${name#*:} it may hold a secret"
		else
			set -- "$@" "$name" && refspecs=1
		fi
		;;
	' ') # the end of a batch, or of the conversation
		if [ "$refspecs" = 1 ]; then
			real push --porcelain --no-verify --no-follow-tags --recurse-submodules=no unguarded "$@" | report
		fi
		echo 2>/dev/null
		exit 0
		;;
	esac
done
