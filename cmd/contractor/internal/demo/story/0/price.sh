# price CENTS prints an amount in dollars.
price() {
	echo "\$$(($1 / 100)).$(($1 % 100))"
}
