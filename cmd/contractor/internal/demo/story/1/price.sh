# price CENTS prints an amount in dollars.
price() {
	printf '$%d.%02d\n' $(($1 / 100)) $(($1 % 100))
}
