import { words } from "./api-name.js";

const set = (list: string): ReadonlySet<string> => new Set(words(list));

/** Commands that run the source file that they are given. */
export const RUNNERS = set(
  "node nodejs tsx ts-node ts-node-esm babel-node swc-node vite-node esno esr jiti zx bun deno tsm",
);
/** Commands that keep the file that they are given running. */
export const SUPERVISORS = set("nodemon node-dev ts-node-dev tsnd pm2 pm2-runtime forever electron");
/** A runner's flags whose value is not the program. */
export const PRELOAD_FLAGS = set("-r --require --import --loader --experimental-loader --preload --watch-path");
/** Scripts that are named for keeping a service up, which says nothing of whether their program ends. */
export const SERVICE_SCRIPT = /^(?:start|serve|server|dev|watch|prod)(?:$|[:_-])/;

/** Packages that run the functions that they are given side by side. */
export const CONCURRENT_PACKAGES = set("p-map p-all p-filter p-limit p-queue p-times async bluebird tiny-async-pool");

/** Files that a build tool loads once. */
export const TOOL_CONFIGURATION =
  /(?:^|\/)(?:(?:vite|vitest|webpack|rspack|rsbuild|rollup|rolldown|tsup|tsdown|esbuild|babel|jest|playwright|cypress|eslint|next|nuxt|svelte|astro|tailwind|postcss|drizzle|forge|docusaurus)(?:\.[\w-]+)?\.config(?:\.[\w-]+)?|[gG]ulpfile|[gG]runtfile)\.[cm]?[jt]s$/;

/** Where a command framework takes the function that is a command. */
export interface CommandFramework {
  readonly packages: readonly string[];
  /** Calls by these names take it as an argument, or under one of `properties` in an argument. */
  readonly calls?: readonly string[];
  readonly properties?: readonly string[];
  /** It is a method or an export by one of these names, in a file that imports the framework. */
  readonly methods?: readonly string[];
  /** The same, in any file of a package that depends on the framework. */
  readonly loaded?: readonly string[];
  /** The functions that it calls as it builds a site, unless their file speaks of `revalidate`. */
  readonly atBuild?: readonly string[];
}

export const commandFrameworks: readonly CommandFramework[] = [
  { packages: words("commander @commander-js/extra-typings cac sade caporal @caporal/core"), calls: ["action"] },
  { packages: ["yargs"], calls: ["command"], properties: ["handler"] },
  {
    packages: words("citty cmd-ts cleye gunshi"),
    calls: words("defineCommand command define"),
    properties: words("run handler"),
  },
  { packages: words("@oclif/core @oclif/command nest-commander @adonisjs/core/ace"), methods: ["run"] },
  { packages: ["clipanion"], methods: ["execute"] },
  { packages: words("gulp grunt"), calls: words("task registerTask registerMultiTask") },
  { packages: ["next"], atBuild: words("getStaticProps getStaticPaths generateStaticParams") },
  { packages: ["astro"], atBuild: ["getStaticPaths"] },
  { packages: ["knex"], loaded: ["seed"] },
  { packages: ["hardhat"], calls: ["setAction"] },
  {
    packages: words("knex sequelize-cli umzug typeorm kysely migrate-mongo node-pg-migrate db-migrate"),
    loaded: words("up down"),
  },
];
