package standin;

/** Why an injected event is refused. */
final class InvalidInput extends Exception {
    private static final long serialVersionUID = 1;

    InvalidInput(String reason) {
        super(reason);
    }

    static void unless(boolean isValid, String reason) throws InvalidInput {
        if (!isValid) {
            throw new InvalidInput(reason);
        }
    }
}
