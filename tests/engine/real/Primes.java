// Streams on the common thread pool, lambdas and boxing, for long enough that the JIT compiles them.
import java.util.stream.Collectors;
import java.util.stream.IntStream;

public class Primes {
    static boolean isPrime(int n) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(n)).noneMatch(d -> n % d == 0);
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(2, 1_000_000).parallel().filter(Primes::isPrime).boxed()
            .collect(Collectors.groupingBy(n -> n % 10, Collectors.counting())));
    }
}
