return {
  ok = "rolled_back Redis has lost changes to the stock that it had confirmed: put its count right, then reopen it",
}
