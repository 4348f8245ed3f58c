/** The command was asked for something that it cannot do. Its message is for the user. */
export class Misuse extends Error {}
