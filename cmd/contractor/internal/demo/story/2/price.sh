# price CENTS prints an amount in dollars. A refund is negative.
price() {
	sign=
	[ "$1" -lt 0 ] && sign=-
	printf '%s$%d.%02d\n' "$sign" $((${1#-} / 100)) $(($1 % 100))
}
