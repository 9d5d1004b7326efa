/* main.c - the entry point. */
int main(void)
{
    return 0;
}
