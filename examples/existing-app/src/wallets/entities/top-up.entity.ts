import { Column, Entity, PrimaryColumn } from 'typeorm';

@Entity()
export class TopUp {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') userId!: string;
  @Column() amount!: number;
}
